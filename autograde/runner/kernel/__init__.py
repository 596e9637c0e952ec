"""What runs inside a student's kernel. It keeps honest work going, and guards no mark."""
