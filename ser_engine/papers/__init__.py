"""Each paper's study and its published figures, as data, and the report that sets ours beside them."""
