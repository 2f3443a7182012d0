"""Where each bit of a matrix sits in the arrays, and how ADC codes become products again."""
