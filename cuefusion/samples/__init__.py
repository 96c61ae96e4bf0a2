"""The forms in which users give samples, and the decoded image."""
