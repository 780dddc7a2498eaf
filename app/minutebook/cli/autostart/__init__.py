"""The login service that `minutebook service` installs."""
