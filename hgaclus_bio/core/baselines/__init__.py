"""The methods that the paper compares HGACLUS with."""
