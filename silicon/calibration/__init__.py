"""What is set or measured before an array is used: the ADC's range, and each die's trim."""
