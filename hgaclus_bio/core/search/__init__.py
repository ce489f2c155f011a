"""HGACLUS: the generation loop, its objectives, and its forms for large inputs."""
