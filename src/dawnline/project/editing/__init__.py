"""Support for editors: schemas, forms, previews and renames."""
