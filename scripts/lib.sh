# Shared by the scripts that fetch programs. Source it from a script in this folder.

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${SWELL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/swell}
export CGO_ENABLED=0

say() { echo "$(basename "$0"): $*" >&2; }

# use_conda succeeds where programs should come from conda-forge rather than be built.
use_conda() { [ "${SWELL_TOOLS:-}" != go ] && command -v micromamba >/dev/null; }

# stage sets $stage to a new folder on the cache's file system. A program is moved out of it only
# when whole, so a run that is interrupted, or races another, leaves nothing half-made.
stage() {
	mkdir -p "$cache"
	stage=$(mktemp -d "$cache/stage.XXXXXX")
	trap 'rm -rf "$stage"' EXIT
	trap 'exit 130' INT TERM
}

# from_conda "PROGRAM..." PACKAGE=VERSION... copies programs from conda-forge's packages into $stage.
from_conda() {
	programs=$1
	shift
	say "fetching $* from conda-forge"
	if ! micromamba create --yes --quiet --prefix "$stage/env" --override-channels -c conda-forge "$@" >&2; then
		say "conda-forge did not provide that; building from Go modules instead"
		return 1
	fi
	for program in $programs; do
		cp "$stage/env/bin/$program" "$stage/" || return 1
	done
}
