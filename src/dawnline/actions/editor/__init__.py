"""The actions of the console's editor: saving, checking, testing and publishing drafts."""
