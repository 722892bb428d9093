"""The shape encoder's supervised task, which has objects and no environment."""
