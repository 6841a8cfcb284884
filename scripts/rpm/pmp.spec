# scripts/package fills in the version. On RHEL and its relatives, enable EPEL, and PowerTools or CRB.

# RHEL 8's libbpf is too old, as is its kernel.
%if 0%{?rhel} == 8
%bcond_with bpf
%else
%bcond_without bpf
%endif

Name:           pmp
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Poor man's profiler that is safe on production
License:        GPL-3.0-or-later
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc make pkgconfig
BuildRequires:  libunwind-devel elfutils-devel elfutils-libelf-devel elfutils-debuginfod-client-devel
BuildRequires:  binutils-devel uthash-devel libunistring-devel zlib-devel xz-devel
BuildRequires:  libzstd-devel lz4-devel json-c-devel
BuildRequires:  sqlite-devel readline-devel ncurses-devel libcurl-devel
%ifarch x86_64
BuildRequires:  capstone-devel
%endif
%if %{with bpf}
BuildRequires:  clang libbpf-devel >= 1.0
%endif
Suggests:       libcurl elfutils-debuginfod-client sqlite

%description
pmp shows what every thread of a process is doing, running or blocked, as
counts of equal stacks. Sleeping threads are not woken, and a running one
pauses for microseconds.

It says which connection holds a database up, catches stalls, times calls,
draws flame graphs, reads cores and dumps, and keeps a history in SQLite.

%prep
%setup -q

%build
%configure --docdir=%{_docdir}/%{name} %{?with_bpf:--with-bpf} %{!?with_bpf:--without-bpf}
%make_build

# The tests need ptrace, which a build host may forbid. scripts/check runs them.

%install
%make_install

%files
%license COPYING
%{_bindir}/pmp
%{_mandir}/man1/pmp.1*
%{_datadir}/bash-completion/completions/pmp
%doc %{_docdir}/%{name}
