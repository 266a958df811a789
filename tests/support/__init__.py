"""What several test files share: scripted engines, tiny models and drawn images."""
