"""Asking a language model for a rating: prompts, answers, the two back ends and their cache."""
