package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/swell-io/swell/internal/infra/hubauth"
)

func TestTokensThatAreSentAtOnceCountBeforeTheirReviews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, r := newLimits(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		sendMany := func(prefix string, result error) int {
			var reviews []func(error)
			for i := range 3 * badTokenBurst {
				if reviewed, err := l.admitToken(r, fmt.Sprint(prefix, i)); err == nil {
					reviews = append(reviews, reviewed)
				}
			}
			for _, reviewed := range reviews {
				reviewed(result)
			}
			return len(reviews)
		}
		// Good tokens use nothing up, and are still taken once bad ones have.
		got := []int{sendMany("good", nil), sendMany("bad", hubauth.ErrRejected), sendMany("new", nil), sendMany("good", nil)}
		if want := []int{badTokenBurst, badTokenBurst, 0, badTokenBurst}; !slices.Equal(got, want) {
			t.Errorf("the hub reviews %v, want %v", got, want)
		}
	})
}
