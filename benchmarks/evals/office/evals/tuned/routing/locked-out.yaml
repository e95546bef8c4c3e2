message: locked out of okta again 😩 new phone so no 2fa codes
expect: {agent: tech}
