"""Programs on several devices. They make clients of their own, so they run in any process."""
