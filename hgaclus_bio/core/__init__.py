"""The numerical core. It knows arrays only: no AnnData, pandas, plotting or R."""
