function chainsView() {}
