// Package plaintext escapes text from objects, so that it cannot control the terminal that shows it.
//
// Control characters are written as \uXXXX, which JSON reads as the character itself, so the same writer serves text
// and JSON output.
package plaintext

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

// needsEscape reports whether a terminal would do more with r than show it: control characters, which start escape
// sequences, and characters that reorder or break a line.
func needsEscape(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// plain returns the length of the printable ASCII at the start of text, which is nearly all that is printed.
func plain[T string | []byte](text T, layout bool) int {
	for i := range len(text) {
		if c := text[i]; (c < ' ' || c > '~') && (!layout || c != '\n' && c != '\t') {
			return i
		}
	}
	return len(text)
}

func safe(text string, layout bool) string {
	if plain(text, layout) == len(text) {
		return text
	}
	return string(appendSafe(nil, []byte(text), layout))
}

func appendSafe(to, text []byte, layout bool) []byte {
	n := plain(text, layout)
	to = append(to, text[:n]...)
	for _, r := range string(text[n:]) {
		if needsEscape(r) && (!layout || r != '\n' && r != '\t') {
			to = fmt.Appendf(to, `\u%04x`, r)
		} else {
			to = utf8.AppendRune(to, r) // A stray byte, which may be an 8-bit control, becomes U+FFFD.
		}
	}
	return to
}

// Line makes text safe, and keeps it to one line and one column.
func Line(text string) string { return safe(text, false) }

// Text makes everything safe but newlines and tabs.
func Text(text string) string { return safe(text, true) }

// NewWriter returns a writer that does as Text.
func NewWriter(to io.Writer) io.Writer { return &writer{to: to} }

type writer struct {
	to io.Writer
	// partial is the start of a character whose end is in the next write.
	partial []byte
}

func (w *writer) Write(p []byte) (int, error) {
	w.partial = append(w.partial, p...)
	text := w.partial
	whole := len(text)
	for i := max(0, whole-utf8.UTFMax+1); i < len(text); i++ {
		if !utf8.FullRune(text[i:]) {
			whole = i
			break
		}
	}
	_, err := w.to.Write(appendSafe(make([]byte, 0, whole), text[:whole], true))
	w.partial = append(w.partial[:0], text[whole:]...)
	if err != nil {
		return 0, err
	}
	return len(p), nil
}
