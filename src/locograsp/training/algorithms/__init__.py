"""Learning algorithms. They read named entries of TensorDicts, and know no task."""
