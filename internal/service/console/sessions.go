package console

import (
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/swell-io/swell/internal/service/console/pages"
)

// A browser signs in with a token, which stays in the console's memory. The browser gets a cookie that names it.
// The token is reviewed as any other, so a session ends with its token at the latest.

const (
	sessionCookie   = "swell-session"
	sessionLifetime = 12 * time.Hour
	// sessionsPerUser keeps one user from pushing the others' sessions out.
	sessionsPerUser, maxSessions = 16, 1 << 14
	maxTokenBytes                = 64 << 10
)

type sessions struct {
	mu     sync.Mutex
	tokens *expirable.LRU[string, string]
	ofUser *expirable.LRU[string, []string]
}

func newSessions() *sessions {
	return &sessions{
		tokens: expirable.NewLRU[string, string](maxSessions, nil, sessionLifetime),
		ofUser: expirable.NewLRU[string, []string](maxSessions, nil, sessionLifetime),
	}
}

func (s *sessions) begin(user, token string) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids, _ := s.ofUser.Get(user)
	if len(ids) == sessionsPerUser {
		s.tokens.Remove(ids[0])
		ids = ids[1:]
	}
	id = rand.Text()
	s.tokens.Add(id, token)
	s.ofUser.Add(user, append(ids, id))
	return id
}

func (s *sessions) token(r *http.Request) (string, bool) {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return "", false
	}
	return s.tokens.Get(cookie.Value)
}

func (c *Console) setCookie(w http.ResponseWriter, id string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: id, Path: "/", MaxAge: int(lifetime.Seconds()), HttpOnly: true,
		Secure: c.config.Cert != "" || c.config.BehindProxy, SameSite: http.SameSiteLaxMode,
	})
}

func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxTokenBytes)
	token := strings.TrimPrefix(strings.TrimSpace(r.PostFormValue("token")), "Bearer ")
	if token == "" {
		pages.Error(w, r, unauthenticated(errors.New("paste a token")))
		return
	}
	who, err := c.identify(r, credentials{token: token})
	if err != nil {
		pages.Error(w, r, err)
		return
	}
	c.setCookie(w, c.sessions.begin(who.user.Username, token), sessionLifetime)
	http.Redirect(w, r, pages.ReturnPath(r), http.StatusSeeOther)
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request) {
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		c.sessions.tokens.Remove(cookie.Value)
	}
	c.setCookie(w, "", -time.Second)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
