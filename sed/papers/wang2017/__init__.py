"""Jun Wang and Shengchen Li, "Multi-frame Concatenation for Detection of Rare Sound Events Based on Deep Neural
Network", DCASE 2017, and the challenge's baseline that it builds on."""
