"""What the agents' requests cost at list prices."""
