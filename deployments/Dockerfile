# One image with every program. From the repository's root:
#   docker build -f deployments/Dockerfile --build-arg VERSION=0.2.0 -t swell:0.2.0 .
ARG GO_IMAGE=golang:1.26
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=unknown
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -ldflags "-s -w -X github.com/swell-io/swell/internal/app/program.version=$VERSION" -o out/bin/ ./services/...
RUN mkdir out/data

FROM scratch
# For a hub, a NATS or a webhook whose certificate a public authority signed.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /
COPY --from=build /src/out/bin/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /src/out/data /data
ENV PATH=/usr/local/bin SWELL_DATA_DIR=/data TMPDIR=/data
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["swell"]
