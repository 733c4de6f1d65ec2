package pull

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/infra/tunnel"
)

// JoinFileFormat is the version of the join files that this Swell writes, and the newest that it reads.
const JoinFileFormat = 1

// A JoinFile is all that an agent needs to know of its hub.
type JoinFile struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	Endpoint
	// Token is a private key that the hub accepts once, in exchange for the agent's own. The hub checks when it
	// expires.
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
}

// An Endpoint says how to reach and recognise a hub.
type Endpoint struct {
	URL string `json:"url"`
	// Authority has the PEM certificates that are trusted for URL, beside the system's.
	Authority string `json:"authority"`
	// HubKey is the public key at the far end of the tunnel.
	HubKey string `json:"hubKey"`
}

// Encode returns the file's content.
func (j *JoinFile) Encode() ([]byte, error) {
	text, err := yaml.Marshal(j)
	return append([]byte("# For swell-agent --join-file. Keep it secret until its token is used.\n"), text...), err
}

const maxJoinFile = 1 << 20

// ReadJoinFile returns a file whose fields are all valid. Its error never quotes the token.
func ReadJoinFile(path string) (*JoinFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxJoinFile+1))
	if err != nil {
		return nil, err
	}
	j := &JoinFile{}
	if len(text) > maxJoinFile {
		err = errors.New("it is larger than 1 MiB")
	} else if err = yaml.UnmarshalStrict(text, j); j.Format > JoinFileFormat {
		return nil, fmt.Errorf("%s has format %d, so a newer Swell wrote it: upgrade the agent", path, j.Format)
	}
	if err := cmp.Or(err, j.check()); err != nil {
		return nil, fmt.Errorf("%s is not as `swell join --pull` wrote it: %w", path, err)
	}
	return j, nil
}

func (j *JoinFile) check() error {
	_, authorityErr := cert.ParseCertsPEM([]byte(j.Authority))
	switch _, tokenErr := tunnel.ParseKey(j.Token); {
	case j.Format < 1:
		return errors.New("it has no format")
	case len(validation.IsDNS1123Label(j.Cluster)) > 0:
		return fmt.Errorf("cluster: %q is no cluster's name", j.Cluster)
	case CheckURL(j.URL) != nil:
		return fmt.Errorf("url: %w", CheckURL(j.URL))
	case authorityErr != nil:
		return fmt.Errorf("authority: %w", authorityErr)
	case !tunnel.IsPublic(j.HubKey):
		return errors.New("hubKey: it is cut short or mistyped")
	case tokenErr != nil:
		return fmt.Errorf("token: %w", tokenErr)
	}
	return nil
}

// CheckURL accepts an address that agents can call.
func CheckURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "wss" || u.Hostname() == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
		return errors.New("want wss://HOST, perhaps with a port and a path")
	}
	return nil
}
