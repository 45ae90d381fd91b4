"""The discrete actions: what each choice means, when it is on offer, and how it is carried out."""
