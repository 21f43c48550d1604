package proc

// UnquotableError says why an argument cannot reach a command as the text that it is. Only Windows has such arguments.
type UnquotableError string

func (e UnquotableError) Error() string { return string(e) }
