"""The charge-mode array: chip designs, dies, and the matrices programmed into them."""
