"""The learner: lay the words out, index their pairs, merge the most frequent."""
