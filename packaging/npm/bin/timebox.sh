#!/bin/sh
':' /*
# Becomes the binary of this platform's package. Variables are set only in a subshell, since one of the
# same name may be exported, and would then reach the command changed.
#
# Yarn 2 and later give every script to Node. To that, all from the second line to the last is a comment, so no
# other asterisk here may be followed by a slash.

# print_binary LAUNCHER looks for the package as Node would, from where the launcher really lies.
print_binary() {
	unset -f cd printf readlink uname # bash imports the caller's functions.
	PATH=$PATH:/usr/bin:/bin CDPATH=
	file=$1
	case $file in /*) ;; *) file=./$file ;; esac
	while [ -L "$file" ]; do
		target=$(readlink "$file") || return
		case $target in
		/*) file=$target ;;
		*) file=${file%/*}/$target ;;
		esac
	done
	cd -P "${file%/*}" || return

	# Under emulation, the Node that chose the package and this shell may differ in architecture.
	machine=$(uname -sm)
	case $machine in
	"Linux x86_64") set -- linux-x64/timebox ;;
	"Linux aarch64" | "Linux arm64") set -- linux-arm64/timebox ;;
	"Darwin arm64") set -- darwin-arm64/timebox darwin-x64/timebox ;;
	"Darwin x86_64") set -- darwin-x64/timebox darwin-arm64/timebox ;;
	MINGW* | MSYS* | CYGWIN*) set -- win32-x64/timebox.exe win32-arm64/timebox.exe ;;
	*)
		echo "timebox: there is no build for $machine" >&2
		return 1
		;;
	esac

	prefix=@timebox/timebox-
	folder=$PWD
	while [ -n "$folder" ]; do
		folder=${folder%/*}
		for build; do
			if [ -f "$folder/node_modules/$prefix$build" ]; then
				printf '%s\n' "$folder/node_modules/$prefix$build"
				return
			fi
		done
	done
	echo "timebox: the package $prefix${1%/*} is missing. Install again on this machine, without omitting optional dependencies." >&2
	return 1
}

# print_exports BINARY prints shell text that hands the binary the environment from before this shell changed it.
# That file can be read only while the process that opened it has made no exec, so the binary is not the last command.
print_exports() {
	{ exports=$("$1" --pack-launcher-environment) && command echo "$exports"; } </proc/self/environ
}

# The binary cannot see the name of a link to this file.
case /$0 in *[/]timeout | *[/]gtimeout) set -- --gnu "$@" ;; esac
set -- "$(print_binary "$0")" "$@"
[ -n "$1" ] || exit 125
# The /proc of Git's bash has paths in a form that Windows programs cannot use.
if [ -r /proc/self/environ ] && [ "${1%.exe}" = "$1" ]; then
	set +vx # An exported SHELLOPTS may have turned tracing on, which would print the values.
	eval "$(print_exports "$1")"
fi
exec "$@"
# */; require("./timebox.cjs");
