"""What only a fit needs: the choice of features, and their pretrained vectors."""
