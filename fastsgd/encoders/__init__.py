"""Text and tables as CSR rows. No solver knows of them."""
