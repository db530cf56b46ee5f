"""What watches a simulation. Each file is one check or measure; `simulator/observer.py` has the events."""
