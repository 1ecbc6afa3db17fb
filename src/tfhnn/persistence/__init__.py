"""The model file, and the migrations from its earlier formats."""
