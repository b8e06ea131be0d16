"""3D-Speaker's CAM++ for Mandarin and English, run as a graph of our own."""
