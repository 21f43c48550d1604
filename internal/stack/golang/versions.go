package golang

// version says where one minor version of Go keeps the fields of moduledata that have moved, in words from its start.
type version struct {
	minor           int
	types, funcData uint64
	// Either typeLinks is a list of the unnamed types, or they lie first among all and take typesSize bytes.
	typeLinks, typesSize uint64
}

// versions has one row for each, as TestVersionHasItsRow prints it from that version's sources.
var versions = [...]version{
	{minor: 21, types: 37, funcData: 40, typeLinks: 44},
	{minor: 22, types: 37, funcData: 40, typeLinks: 44},
	{minor: 23, types: 37, funcData: 40, typeLinks: 44},
	{minor: 24, types: 37, funcData: 40, typeLinks: 44},
	{minor: 25, types: 37, funcData: 40, typeLinks: 44},
	{minor: 26, types: 37, funcData: 40, typeLinks: 45},
	{minor: 27, types: 37, funcData: 43, typesSize: 38},
}
