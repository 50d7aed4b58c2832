"""Carrying results over a change of code or libraries, where rehearsals show that it is none."""
