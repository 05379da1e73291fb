# RHEL 8's libmicrohttpd, 0.9.59, is too old, so there a newer one is linked in.
%if 0%{?rhel} == 8
%bcond_without bundled_microhttpd
%else
%bcond_with bundled_microhttpd
%endif
%{!?microhttpd_version:%global microhttpd_version 0.9.77}

Name:           hca_exporter
Version:        0.1.0
Release:        1%{?dist}
Summary:        Prometheus exporter for InfiniBand and RoCE adapters
Source0:        %{name}-%{version}.tar.gz

%if %{with bundled_microhttpd}
License:        Apache-2.0 AND LGPL-2.1-or-later
Source1:        libmicrohttpd-%{microhttpd_version}.tar.gz
Provides:       bundled(libmicrohttpd) = %{microhttpd_version}
BuildRequires:  make
%else
License:        Apache-2.0
BuildRequires:  libmicrohttpd-devel >= 0.9.71
%endif
BuildRequires:  gcc
BuildRequires:  gnutls-devel
BuildRequires:  json-c-devel
BuildRequires:  libdeflate-devel
BuildRequires:  libmnl-devel
BuildRequires:  libunistring-devel
BuildRequires:  libxcrypt-devel
BuildRequires:  libyaml-devel
BuildRequires:  meson >= 0.58
BuildRequires:  ncurses-devel
BuildRequires:  rdma-core-devel
BuildRequires:  systemd-devel
# Libraries are required by soname alone, so that NVIDIA's OFED can provide them.
Recommends:     ncurses-libs
Requires(pre):  shadow-utils

%description
A node-local daemon that exports the state, counters and health of RDMA
adapters, so that operators know which node to drain and which cable to pull.
It changes nothing on an adapter and loads no module. It works with the
kernel's own drivers and with NVIDIA's OFED.

%prep
%setup -q
%if %{with bundled_microhttpd}
tar -xf %{SOURCE1}
%endif

# The meson and systemd macros are spelled out, so that any rpmbuild can build this.
%build
%set_build_flags
%if %{with bundled_microhttpd}
(
    prefix=$PWD/bundled
    cd libmicrohttpd-%{microhttpd_version}
    ./configure --prefix="$prefix" --libdir="$prefix/lib" --with-pic --enable-https \
        --disable-shared --disable-curl --disable-doc --disable-examples --disable-postprocessor
    make %{?_smp_mflags} install
)
export PKG_CONFIG_PATH=$PWD/bundled/lib/pkgconfig
%endif
meson setup build --buildtype=plain --prefix=%{_prefix} --libexecdir=%{_libexecdir} \
    --sysconfdir=%{_sysconfdir} -Dtests=disabled
ninja -C build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} meson install -C build --no-rebuild

%pre
getent group hca_exporter >/dev/null || groupadd --system hca_exporter
getent passwd hca_exporter >/dev/null ||
    useradd --system --gid hca_exporter --home-dir / --shell /sbin/nologin \
        --comment 'Prometheus exporter for RDMA adapters' hca_exporter

%post
if [ "$1" -eq 1 ]; then
    systemctl --no-reload preset hca_exporter.service >/dev/null 2>&1 || :
fi

# The other units stop and restart with this one.
%preun
if [ "$1" -eq 0 ]; then
    systemctl --no-reload disable hca_exporter.service >/dev/null 2>&1 || :
    systemctl stop hca_exporter.service >/dev/null 2>&1 || :
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    [ "$1" -eq 0 ] || systemctl try-restart hca_exporter.service || :
fi

%files
%license LICENSE
%doc CHANGELOG.md docs/*.md
%dir %{_sysconfdir}/hca_exporter
%config(noreplace) %{_sysconfdir}/hca_exporter/config.yml
%config(noreplace) %{_sysconfdir}/default/hca_exporter
%{_bindir}/hca_exporter
%{_libexecdir}/hca_exporter_umad
%{_prefix}/lib/systemd/system/hca_exporter*
%{_prefix}/lib/sysusers.d/hca_exporter.conf
%{_datadir}/hca_exporter/
%{_datadir}/bash-completion/completions/hca_exporter
%{_mandir}/man1/hca_exporter.1*
%{_mandir}/man8/hca_exporter_umad.8*

%changelog
* Sat Jan 02 2027 Hcaexporter maintainers <maintainers@users.noreply.hcaexporter.example> - 0.1.0-1
- First release.
