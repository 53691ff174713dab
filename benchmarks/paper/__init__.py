"""A reproduction of the FSELECT paper's experiment (Goswami et al., DOI 10.3233/IFS-162156)."""
