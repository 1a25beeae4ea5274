"""What every room needs: errors, files, reasons, pictures and the control protocol."""
