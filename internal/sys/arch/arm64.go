package arch

// arm64 has only what the readers of interpreters need.
var arm64 = Arch{Name: "arm64", ThreadIDInPthread: 0xd0}
