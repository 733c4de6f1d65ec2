package fleet

import "strings"

// NoAnswer says that the member does not answer, and why. The courier's error may begin with the same words.
func (m *Member) NoAnswer() string {
	const words = "the member does not answer: "
	return words + strings.Replace(m.GetError(), words, "", 1)
}
