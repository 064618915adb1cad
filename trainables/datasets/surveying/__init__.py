"""Reading a whole dataset once, to learn its classes and to find every problem."""
