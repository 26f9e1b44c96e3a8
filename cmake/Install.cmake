# What is installed besides the programs, and the packages that `cpack -G DEB` and `cpack -G RPM` make of it all.

install(DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_MANDIR}/" DESTINATION "${CMAKE_INSTALL_MANDIR}")
install(FILES etc/completion/steplace.bash DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME steplace)
install(FILES etc/completion/_steplace DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
install(FILES README.md CHANGELOG.md LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DOCDIR}")

# The line names the plugin by its full path, which `cmake --install --prefix` may still change.
string(CONFIGURE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  set(plugin "${prefix}/@plugin_dir@/steplace.so")
  set(line_file "${prefix}/@CMAKE_INSTALL_DATADIR@/steplace/plugstack.conf")
  message(STATUS "Installing: $ENV{DESTDIR}${line_file}")
  configure_file("@PROJECT_SOURCE_DIR@/etc/plugstack.conf.in" "$ENV{DESTDIR}${line_file}" NO_SOURCE_PERMISSIONS)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${line_file}")
]] write_line @ONLY)
install(CODE "${write_line}")

# Slurm loads only plugins of its own series, which is 24.11 for all of 24.11.x.
set(series "${Slurm_SERIES}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Exclusive nodes, a fair queue and rank placement for Slurm job steps")
set(CPACK_PACKAGE_DESCRIPTION "A SPANK plugin and a command, built for Slurm ${series}. Slurm does not load the plugin
until /usr/share/steplace/plugstack.conf is linked into its plugstack.conf.")
set(CPACK_PACKAGE_CONTACT "steplace" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_VENDOR "${CPACK_PACKAGE_CONTACT}")
set(CPACK_GENERATOR DEB RPM)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
# So that the plugstack line has the prefix of the installed package, not that of the folder where it is put together.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# Debian's Slurm has the first on every host, and SchedMD's the second.
set(since "slurm-wlm-basic-plugins (>= ${series}) | slurm-smd (>= ${series})")
set(until "slurm-wlm-basic-plugins (<< ${series}.999) | slurm-smd (<< ${series}.999)")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${since}, ${until}")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RELEASE "1+slurm${series}")
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_RPM_PACKAGE_REQUIRES "slurm >= ${series}, slurm < ${series}.999")
set(CPACK_RPM_PACKAGE_RELEASE "1.slurm${series}")
set(CPACK_RPM_PACKAGE_LICENSE GPL-2.0-or-later)
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
# Folders that other packages own.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
  /usr/share/man /usr/share/man/man1 /usr/share/man/man5 /usr/share/man/man7 /usr/share/bash-completion
  /usr/share/bash-completion/completions /usr/share/zsh /usr/share/zsh/site-functions)
include(CPack)
