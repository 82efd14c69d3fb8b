"""GPUs as the user sees them: the list of devices, and arrays in their memory."""
