package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// The charts and deployments/Dockerfile agree with these.
const (
	user   = 65532
	binDir = "usr/local/bin"
)

// epoch is the time of every file and of the image, so that the digest does not depend on when it was built.
var epoch = time.Unix(0, 0).UTC()

// An entry is a file of a layer, or a folder if it has no content.
type entry struct {
	path    string
	mode    int64
	owner   int
	content []byte
}

// image has one layer that all architectures share, and one for each program in services/, which it takes from dir.
func (j job) image(arch, dir string) (v1.Image, error) {
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, Created: v1.Time{Time: epoch}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			// A number, so that Kubernetes can tell that it is not root.
			User:       fmt.Sprintf("%d:%[1]d", user),
			Entrypoint: []string{"swell"},
			Env:        []string{"PATH=/" + binDir, "SWELL_DATA_DIR=/data", "TMPDIR=/data"},
			Labels: map[string]string{
				"org.opencontainers.image.title":    "swell",
				"org.opencontainers.image.version":  j.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	license, err := os.ReadFile(filepath.Join(j.root, "LICENSE"))
	if err != nil {
		return nil, err
	}
	image, err = addLayer(image, base(license)...)
	if err != nil {
		return nil, err
	}
	mains, err := filepath.Glob(filepath.Join(j.root, "services", "*", "main.go"))
	if err != nil {
		return nil, err
	}
	for _, source := range mains {
		name := filepath.Base(filepath.Dir(source))
		program, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		image, err = addLayer(image, entry{path: binDir + "/" + name, mode: 0o755, content: program})
		if err != nil {
			return nil, err
		}
	}
	return image, nil
}

func base(license []byte) []entry {
	var entries []entry
	for _, path := range []string{"etc", "etc/ssl", "etc/ssl/certs", "usr", "usr/local", binDir} {
		entries = append(entries, entry{path: path, mode: 0o755})
	}
	account := fmt.Appendf(nil, "swell:x:%d:%[1]d::/data:/sbin/nologin\n", user)
	return append(entries,
		entry{path: "data", mode: 0o755, owner: user},
		entry{path: "LICENSE", mode: 0o644, content: license},
		entry{path: "etc/passwd", mode: 0o644, content: account},
		entry{path: "etc/group", mode: 0o644, content: fmt.Appendf(nil, "swell:x:%d:\n", user)},
		entry{path: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: authorities()},
	)
}

// authorities returns Mozilla's, in the version that go.mod pins. They are for a hub, a NATS or a webhook whose
// certificate a public authority signed.
func authorities() (text []byte) {
	for root := range bundle.Roots() {
		// A PEM file cannot say that an authority is trusted only up to some date.
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

func addLayer(image v1.Image, entries ...entry) (v1.Image, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range entries {
		header := &tar.Header{
			Typeflag: tar.TypeReg, Name: e.path, Size: int64(len(e.content)),
			Mode: e.mode, Uid: e.owner, Gid: e.owner, ModTime: epoch,
		}
		if e.content == nil {
			header.Typeflag, header.Name = tar.TypeDir, e.path+"/"
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(e.content); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	return mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: epoch}}})
}
