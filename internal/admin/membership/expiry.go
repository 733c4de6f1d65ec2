package membership

import (
	"encoding/base64"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

// Expiry returns when the client certificate or the token expires; the zero time if that is not known.
func (a Access) Expiry() time.Time {
	if chain, err := cert.ParseCertsPEM(a.Secret[corev1.TLSCertKey]); err == nil {
		return chain[0].NotAfter
	}
	if parts := strings.Split(string(a.Secret[tokenKey]), "."); len(parts) == 3 {
		claims, _ := base64.RawURLEncoding.DecodeString(parts[1]) // A token need not be a JWT.
		if seconds := gjson.GetBytes(claims, "exp").Int(); seconds > 0 {
			return time.Unix(seconds, 0)
		}
	}
	return time.Time{}
}

// AuthorityExpiry returns when the last of the certificates expires that the member's own is checked against; the zero
// time if there are none.
func (a Access) AuthorityExpiry() (last time.Time) {
	bundle, _ := cert.ParseCertsPEM(a.Secret[caKey]) // Without a bundle the system's authorities count.
	for _, authority := range bundle {
		if authority.NotAfter.After(last) {
			last = authority.NotAfter
		}
	}
	return last
}
