"""What editors need: schemas, forms, previews and renames."""
