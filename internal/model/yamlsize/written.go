package yamlsize

import "strings"

// Written returns the size of a JSON document once it is written as YAML, with indentation counted generously.
// It fails beyond Limit or MaxDepth.
func Written(doc []byte) (size int, _ error) {
	in := tokens(doc)
	for token, err := in.ReadToken(); err == nil; token, err = in.ReadToken() {
		if kind := token.Kind(); kind == '}' || kind == ']' {
			continue
		}
		text, indent := token.String(), 2*in.StackDepth()
		size += PerValue + len(text) + indent*lines(text, indent)
		switch {
		case in.StackDepth() > MaxDepth:
			return 0, ErrTooDeep
		case size > Limit:
			return 0, ErrTooLarge
		}
	}
	return size, nil
}

// lines returns the most lines that a string takes. The encoder breaks a line at the first space after column 80.
func lines(text string, indent int) int {
	const width = 80
	n := 1 + min(strings.Count(text, " "), len(text)/max(1, width-indent))
	for _, lineBreak := range []string{"\n", "\u0085", "\u2028", "\u2029"} {
		n += strings.Count(text, lineBreak)
	}
	return n
}
