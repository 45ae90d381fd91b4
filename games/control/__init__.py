"""The discrete actions: what each choice means, when it is legal, and how it is carried out."""
