"""How good a variant is: its score as a file, what it will lose on new samples, and a loss to descend on."""
