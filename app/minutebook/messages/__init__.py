"""What an agent's machine sends to a store or a server. None of it holds a conversation's text."""
