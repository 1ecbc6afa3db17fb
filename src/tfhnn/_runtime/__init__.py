"""Compiling, threads, memory, files and progress."""
